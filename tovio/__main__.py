"""`python -m tovio` is the `tovio` command."""

from tovio.cli import main

raise SystemExit(main())
