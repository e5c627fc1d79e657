"""What each of a human's commands does, in a module named after it. Each returns its result as JSON data.

Nothing here prints or parses arguments.
"""
