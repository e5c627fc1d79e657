"""The Sovrium config format, declared once for releases 0.18 and 0.26.

`app.APP` is the shape of a whole config. Each section has a module, which loads when a config first uses the section.
`shapes` has the classes that a declaration is made of, and `notation` the functions with which it is written. The model
is only data: `sovrium.walk` compares a document with it, and `sovrium.schema` publishes it as JSON Schema.
"""
