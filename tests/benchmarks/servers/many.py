"""500 tools."""


def make(number):
    def search(query: str, limit: int = 10, exact: bool = False) -> str:
        return query

    search.__name__ = f"search_{number}"
    search.__doc__ = f"""Search collection {number}.

    Args:
        query: What to look for.
        limit: How many results to give.
    """
    return search


TOOLS, RESOURCES, PROMPTS = [make(number) for number in range(500)], {}, []
