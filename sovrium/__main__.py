import sys

from sovrium.cli import main

sys.exit(main())
