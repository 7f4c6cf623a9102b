"""One alert for each episode of a state that reaches a set duration."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pulsegate.core.errors import PulsegateError
from pulsegate.signals.windows import WINDOW_S
from pulsegate.writers.rows import UNKNOWN, Row

# One artifact spoils every window that overlaps it. That must not end an episode and so raise a second alert.
_MAX_BRIDGED_S = 2 * WINDOW_S
_MAX_LISTED_EPISODES = 50


@dataclass(frozen=True)
class Alert:
    state: str
    start_s: int
    end_s: int
    lasted_s: int
    time: str | None

    def __str__(self) -> str:
        return f"{self.state} has lasted {self.lasted_s} s, at {self.end_s} s{f' ({self.time})' if self.time else ''}"


@dataclass
class Episode:
    """Consecutive rows of one state. Short runs of `unknown` may lie between them."""

    state: str
    start_s: int
    end_s: int
    duration_s: int = WINDOW_S  # without the gaps
    alerted_s: int | None = None


class AlertTracker:
    """Groups rows into episodes. `thresholds_s` maps each watched state, which may be `unknown`, to a duration."""

    def __init__(self, thresholds_s: Mapping[str, float], classes: Sequence[str], step_s: int) -> None:
        states = [*classes, UNKNOWN]
        for state in thresholds_s:
            if state not in states:
                raise PulsegateError(f"--alert: the model has no state {state!r}; expected one of {', '.join(states)}")
        self.thresholds_s = thresholds_s
        self.current_episode: Episode | None = None  # of the latest row
        self.open_episodes: dict[str, Episode] = {}  # by state: those that a later row may continue
        self.alerted_episodes: deque[Episode] = deque(maxlen=_MAX_LISTED_EPISODES)
        self._step_s = step_s

    def check_row(self, row: Row, missing_s: int = 0) -> Alert | None:
        """Add `row` to its episode. `missing_s` is the time without samples between its window and the previous one."""
        state, end_s = row["state"], row["end_s"]
        episodes = {
            name: episode
            for name, episode in self.open_episodes.items()
            if name == state or (state == UNKNOWN and end_s - episode.end_s <= _MAX_BRIDGED_S)
        }
        if episode := episodes.get(state):
            episode.duration_s += self._step_s - (0 if state == UNKNOWN else missing_s)
            episode.end_s = end_s
        else:
            episode = episodes[state] = Episode(state, row["start_s"], end_s)
        self.open_episodes, self.current_episode = episodes, episode
        if episode.alerted_s is not None or episode.duration_s < self.thresholds_s.get(state, float("inf")):
            return None
        episode.alerted_s = end_s
        self.alerted_episodes.append(episode)
        return Alert(state, episode.start_s, end_s, episode.duration_s, row["time"])
