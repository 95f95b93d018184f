"""How much the recogniser may spend. These bound its cost, whatever the catalogue holds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Budgets:
    """Times are in ticks of 0.37 s, or in hops of 46 ms."""

    busy_effort: float = 0.125
    """The share of its probes that the search spends while a known reference explains the air."""
    near_pitch_ticks: int = 2
    """Between searches at a pitch within 5%."""
    busy_pitch_ticks: int = 8
    """Between searches at a near pitch while a known reference explains the air."""
    intro_ticks: int = 16
    """For so long after a play, the next may be starting under talk, so the sped-up pitches get more turns."""

    squeezed_pitch_ticks: int = 6
    """Between searches at a pitch that is 6 to 10% higher."""
    wide_pitch_delay_ticks: int = 14
    wide_pitch_patience_ticks: int = 160
    patient_pitch_ticks: int = 3
    """Air that stays unexplained is searched at a wide pitch every tick after the delay, and later less often."""
    usual_pitch_ticks: int = 4
    usual_pitch_memory_ticks: int = 2400
    """Between searches at the pitch of the last changed play, and for how long that is remembered."""

    locks_a_tick: float = 0.3
    most_locks: float = 6.0
    """A token bucket of searches for a candidate's waveform. It also bounds the chance of a coincidence."""
    slopes_a_tick: float = 0.1
    most_slopes: float = 4.0
    """A token bucket of searches for a candidate's line of words."""

    prospects: int = 8
    """Tracks that are followed while they may yet be a coincidence."""
    worth_judging: float = 22.0
    """The evidence, in nats, at which a track is traced back and judged."""
    words_worth_judging: float = 36.0
    """The same for the evidence of the words alone, since the waveform says little of a chime."""
    versions: int = 6
    """With so many references tracked on the same air, another must fit it better to be tracked too."""
    tracks_an_airing: int = 3
    follow_ticks: int = 3
    steady_follow_ticks: int = 9
    """Between steps along the tracks. The second holds while only music that was judged whole is on the air."""

    beyond_hops: int = 68
    """How much air on each side of an airing is compared with the reference."""
    judged_spot_hops: int = 2600
    judged_music_hops: int = 640
    """The most that one look covers: two minutes of a spot, and the latest 30 s of music."""


BUDGETS = Budgets()
