"""Pages and their components. `page` has a page's own keys, and `components` gathers the types from their families."""
