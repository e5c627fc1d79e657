"""The tables of a config against a live database: `layout` says what they need, `planner` what getting there costs."""
