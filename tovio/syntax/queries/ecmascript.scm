; What JavaScript and TypeScript have in common.

(program (_ (variable_declarator name: (identifier) @name) @definition.variable))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name) @definition.variable))
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(class_declaration name: (_) @name) @definition.class
(method_definition name: (_) @name) @definition.method
(method_definition ["get" "set"] name: (_) @name) @definition.property
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.method
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)]) @definition.function
(variable_declarator
  name: (identifier) @name
  value: (call_expression function: (_) @_hook arguments: (arguments . [(arrow_function) (function_expression)]))
  (#match? @_hook "^(React\\.)?useCallback$")) @definition.function
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(export_statement "default" @name value: [(arrow_function) (function_expression)]) @definition.function
(export_statement "default" @name value: (class)) @definition.class
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function) (function_expression)]
  (#any-of? @_exports "exports" "module.exports")) @definition.function
(assignment_expression
  left: (member_expression
    object: (member_expression object: (identifier) @owner property: (_) @_prototype (#eq? @_prototype "prototype"))
    property: (_) @name)
  right: (function_expression)) @definition.method
(program (expression_statement (assignment_expression
  left: (member_expression object: (identifier) @owner property: (_) @name)
  right: [(arrow_function) (function_expression) (assignment_expression right: (function_expression))]
  (#not-match? @owner "^(exports|module)$")) @definition.method))
(variable_declarator
  name: (identifier) @name
  value: [(call_expression function: (identifier) @_require) (member_expression object: (_ function: (_) @_require))]
  (#eq? @_require "require")) @definition.import
(call_expression
  function: [(identifier) (member_expression) (call_expression)] @_runner
  arguments: (arguments . [(string) (template_string)] @name [(arrow_function) (function_expression)])
  (#match? @_runner "^(it|test)($|\\.(only|skip|each|concurrent|failing)\\b)")) @definition.test
(call_expression
  function: [(identifier) (member_expression) (call_expression)] @_runner
  arguments: (arguments . [(string) (template_string)] @name [(arrow_function) (function_expression)])
  (#match? @_runner "^((test\\.)?describe|suite)\\b")) @definition.suite
[(arrow_function) (function_expression) (generator_function)] @scope

(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member @bind !alias))) source: (_) @module)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @member alias: (_) @bind))) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @bind)) source: (_) @module)
(import_statement (import_clause (identifier) @bind @default) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @member @bind !alias)) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @member alias: (_) @bind)) source: (_) @module)
(export_statement (namespace_export (_) @bind) source: (_) @module)
(export_statement "*" @wildcard source: (_) @module)
(variable_declarator
  name: [
    (identifier) @bind
    (object_pattern (shorthand_property_identifier_pattern) @member @bind)
    (object_pattern (pair_pattern key: (_) @member value: (identifier) @bind))
  ]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string) @module))
  (#eq? @_require "require"))
(variable_declarator
  name: (identifier) @bind
  value: (member_expression
    object: (call_expression function: (identifier) @_require arguments: (arguments (string) @module))
    property: (_) @member)
  (#eq? @_require "require"))
; What `module.exports = f` exports counts as the default export.
(variable_declarator
  name: (identifier) @bind @default
  value: (call_expression function: (identifier) @_require arguments: (arguments (string) @module))
  (#eq? @_require "require"))
(assignment_expression left: (member_expression) @default right: (identifier) @value (#eq? @default "module.exports"))
(assignment_expression
  left: (member_expression) @_exports
  right: (object (pair key: (property_identifier) @bind value: (identifier) @value))
  (#eq? @_exports "module.exports"))
(assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @bind)
  right: (identifier) @value
  (#any-of? @_exports "exports" "module.exports"))
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @bind)) !source)
(export_statement "default" @bind declaration: (_ name: (_) @value))
(export_statement "default" @bind value: [(identifier) (new_expression)] @value)

(return_statement [(new_expression) (call_expression) (identifier) (this)] @value @result)
(variable_declarator name: (identifier) @bind value: (_) @value)
(assignment_expression left: (member_expression object: (this) @receiver property: (_) @field) right: (_) @value)
(assignment_expression left: (identifier) @rebind right: (new_expression) @value)
(for_in_statement left: (identifier) @bind right: (_) @element)

(variable_declarator name: (identifier) @bind !value)
(arrow_function parameter: (_) @bind)
(catch_clause parameter: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(assignment_pattern left: (identifier) @bind)

(shorthand_property_identifier_pattern) @part
(pair_pattern value: [(identifier) @part (assignment_pattern left: (identifier) @part)])
(call_expression
  function: (member_expression object: (call_expression function: (import)))
  arguments: (arguments . [
    (arrow_function parameter: (_) @callback)
    (_ parameters: (formal_parameters . [(_ . (identifier) @callback) (_) @callback]))
  ]))
(shorthand_property_identifier) @exported
(pair key: (_) @_key value: (identifier) @exported (#eq? @_key @exported))
(return_statement (object (shorthand_property_identifier) @returned))
(arrow_function body: (parenthesized_expression (object (shorthand_property_identifier) @returned)))

(call_expression function: (_) @call)
(new_expression constructor: (_) @call)
(decorator [(identifier) (member_expression)] @call)
(member_expression) @use
(primary_expression/identifier) @use
(shorthand_property_identifier) @use
