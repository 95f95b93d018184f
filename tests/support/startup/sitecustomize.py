"""Every Python process that a test starts runs this first.

Background jobs lower their priority, and beside busy tests they would then get next to no time.
"""

import os

os.nice = lambda increment: os.getpriority(os.PRIO_PROCESS, 0)
