"""What counts as a play, where no measurement can say."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class BillingRules:
    least_spot_s: float = 2.5
    least_spot_share: float = 0.5
    """A spot counts once this much of it was heard, in seconds or as a share, whichever is less."""
    shortest_insert_s: float = 0.5
    """A spot that pauses this long for other sound, and then resumes, is another version."""
    longest_edit_s: float = 4.0
    """The longest pause after which a reference may go on from another place, and be the same play."""
    spots_overlap_s: float = 2.0
    """Spots that sound together for longer than this, or for half of one of them, are on top of each other."""
    settling_s: float = 15.0
    settling_confidence: float = 0.97
    """Music that is heard for this long with this confidence is a play, whatever follows."""
    longest_moment_s: float = 15.0
    moment_ratio: float = 1.5
    """Less of a song than that is no play, if a relative of it sounds around it for this many times as long."""
    hit_db: float = 15.0
    """Nor is it, if it is a single sound that dies away by this much."""
    bed_share: float = 0.8
    """Music is within spots, or within a mix, if this share of its airing is."""
    least_part_s: float = 30.0
    """So much of a song, or `bed_share` of it, must be heard for it to count beside a mix that holds it."""
    mix_ratio: float = 1.5
    """A mix is at least this many times as long as a song in it. Otherwise they are two versions of the song."""
    mix_beyond_s: float = 8.0
    """A mix is on the air, and not just one of its songs, if it is heard for this much longer."""


RULES = BillingRules()
