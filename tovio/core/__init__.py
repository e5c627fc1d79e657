"""All version control and cryptography. Nothing here prints, and nothing acts for an agent without its permit."""
