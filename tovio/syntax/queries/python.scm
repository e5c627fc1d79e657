(function_definition name: (_) @name) @definition.function
(class_definition name: (_) @name) @definition.class
(module (expression_statement (assignment left: (identifier) @name) @definition.variable))
(class_definition body: (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(if_statement (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(elif_clause (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(else_clause (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(try_statement (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(except_clause (block (expression_statement (assignment left: (identifier) @name) @definition.variable)))
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @definition.type
(decorated_definition definition: (_ name: (_) @name)) @extent
(decorated_definition
  (decorator [(identifier) (attribute)] @_decorator (#match? @_decorator "(property|\\.setter|\\.deleter)$"))
  definition: (function_definition name: (_) @name)) @definition.property
(class_definition
  name: (_) @name
  superclasses: (argument_list (_) @_base (#match? @_base "^(\\w+\\.)?Protocol\\b"))) @definition.interface
(decorated_definition
  (decorator [(identifier) (attribute)] @_decorator (#match? @_decorator "(^|\\.)overload$"))
  definition: (function_definition name: (_) @name) @stub)
(lambda) @scope

(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @supertype))

(import_statement name: (dotted_name . (identifier) @module @bind))
(import_statement name: (aliased_import name: (_) @module alias: (_) @bind))
(import_from_statement module_name: (_) @module name: (dotted_name) @member @bind)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @member alias: (_) @bind))
(import_from_statement module_name: (_) @module (wildcard_import) @wildcard)

(function_definition return_type: (_) @type @result)
(typed_parameter . (identifier) @bind type: (_) @type)
(typed_default_parameter name: (_) @bind type: (_) @type)
(assignment left: (identifier) @bind type: (_) @type)
(assignment left: (attribute object: (identifier) @receiver attribute: (_) @field) type: (_) @type)
(type_alias_statement left: (type (identifier) @bind) right: (_) @type)

(return_statement [(call) (identifier) (attribute)] @value @result)
(assignment left: (identifier) @bind !type right: (_) @value)
(assignment left: (attribute object: (identifier) @receiver attribute: (_) @field) !type right: (_) @value)
(named_expression name: (_) @bind value: (_) @value)
(as_pattern . (_) @value alias: (as_pattern_target (identifier) @bind))
(for_statement left: (identifier) @bind right: (_) @element)
(for_in_clause left: (identifier) @bind right: (_) @element)

(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(default_parameter name: (identifier) @bind)
(pattern_list (identifier) @bind)
(tuple_pattern (identifier) @bind)
(list_splat_pattern (identifier) @bind)
(dictionary_splat_pattern (identifier) @bind)

(call function: [(identifier) (attribute)] @call)
(decorator [(identifier) (attribute)] @call)
(with_item value: [(identifier) (attribute) (call)] @implicit.__enter__ @implicit.__exit__)
(with_item value: (as_pattern . (_) @implicit.__enter__ @implicit.__exit__))
(with_statement "async" (with_clause (with_item value: [
  (as_pattern . (_) @implicit.__aenter__ @implicit.__aexit__)
  (call) @implicit.__aenter__ @implicit.__aexit__
])))
(for_statement right: (_) @implicit.__iter__)
(for_in_clause right: (_) @implicit.__iter__)
(subscript value: (_) @implicit.__getitem__)
(attribute) @use
(primary_expression/identifier) @use
(generic_type (identifier) @use)
(function_definition name: (_) @_name parameters: (_) @fixtures (#match? @_name "^test"))
(decorated_definition
  (decorator) @_decorator (#match? @_decorator "^@(\\w+\\.)?fixture\\b")
  (function_definition parameters: (_) @fixtures))
