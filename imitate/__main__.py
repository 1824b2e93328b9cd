"""`python -m imitate`"""

import sys

from imitate.cli.main import main

sys.exit(main())
