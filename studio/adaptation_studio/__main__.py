"""`python -m adaptation_studio` is the `adaptation-studio` command."""

import sys

from adaptation_studio.cli import main

sys.exit(main())
