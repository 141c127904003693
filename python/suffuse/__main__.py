"""`python -m suffuse` is the `suffuse` command."""

import sys

from suffuse.cli import main

sys.exit(main())
