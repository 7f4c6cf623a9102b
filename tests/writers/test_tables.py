from pulsegate.writers.tables import format_fields, format_table

ROWS = [("layer", "kind", "n"), ("a", "recurrent", "1"), ("longer", "add", "20")]


def test_text_is_aligned_left_and_numbers_right():
    assert format_table(ROWS, text_column_count=2).splitlines() == [
        "layer   kind        n",
        "a       recurrent   1",
        "longer  add        20",
    ]


def test_markdown_has_an_alignment_rule():
    assert format_table(ROWS[:2], markdown=True).splitlines() == [
        "| layer |      kind |   n |",
        "| ----- | --------: | --: |",
        "| a     | recurrent |   1 |",
    ]


def test_fields_omit_empty_values_and_control_characters():
    assert format_fields([("name", "a\x1b[2J\nb"), ("tags", ""), ("n", "3")]) == "name  a [2J b\nn     3"
