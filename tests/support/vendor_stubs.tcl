# What the stubs for Vivado and Vitis HLS share: commands that reject any option they were not declared with.
# Tcl itself rejects an unknown command.

# Declare a command. `options` maps each option to whether it takes a value; the body sees them in $option.
proc define_command {name options positional body} {
    proc $name args "lassign \[parse_call [list $name $options $positional] \$args\] option $positional\n$body"
}

proc parse_call {name options positional arguments} {
    set option_values {}
    set positional_values {}
    while {[llength $arguments]} {
        set arguments [lassign $arguments word]
        if {![string match {-[a-z]*} $word]} {
            lappend positional_values $word
        } elseif {![dict exists $options $word]} {
            error "$name: unknown option $word"
        } elseif {[dict get $options $word]} {
            set arguments [lassign $arguments value]
            dict set option_values $word $value
        } else {
            dict set option_values $word 1
        }
    }
    assert {[llength $positional_values] == [llength $positional]} "$name: expected {$positional}, got {$positional_values}"
    return [list $option_values {*}$positional_values]
}

proc assert {condition message} {
    if {![uplevel 1 [list expr $condition]]} {
        error $message
    }
}

proc require_member {kind value valid_values} {
    assert {$value in $valid_values} "unknown $kind $value"
    return $value
}

# Steps must come in the order that the real tool needs.
proc record_step {step} { lappend ::completed_steps $step }
proc require_step {step} { assert {$step in $::completed_steps} "[lindex [info level -1] 0] came before $step" }
set completed_steps {}

proc write_text {path text} {
    file mkdir [file dirname $path]
    set file [open $path w]
    puts $file $text
    close $file
}

# The result that a test has requested, in the environment variable STUB_$name.
proc get_outcome {name default} {
    expr {[info exists ::env(STUB_$name)] ? $::env(STUB_$name) : $default}
}

set supported_parts {xc7z020clg400-1 xczu7ev-ffvc1156-2-e}
