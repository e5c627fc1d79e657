from fastmcp import FastMCP
from registration import register

register(FastMCP("bench"), output_schema=None).run(show_banner=False, log_level="ERROR")
