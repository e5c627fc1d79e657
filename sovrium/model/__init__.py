"""The Sovrium project format, declared once as a JSON Schema, a section to a module. `app.APP` is the whole."""
