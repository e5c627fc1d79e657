(function_item name: (_) @name) @definition.function
(function_signature_item name: (_) @name) @definition.function
(struct_item name: (_) @name) @definition.struct
(union_item name: (_) @name) @definition.struct
(enum_item name: (_) @name) @definition.enum
(enum_variant name: (_) @name) @definition.variable
(trait_item name: (_) @name) @definition.interface
(type_item name: (_) @name) @definition.type
(const_item name: (_) @name) @definition.variable
(static_item name: (_) @name) @definition.variable
(mod_item name: (_) @name body: (_)) @definition.module
(macro_definition name: (_) @name) @definition.macro
(
  (attribute_item (attribute . [(identifier) (scoped_identifier)] @_marker (#match? @_marker "(^|::)(rs)?test$")))
  .
  [(attribute_item) (line_comment)]*
  .
  (function_item name: (_) @name) @definition.test
)
(impl_item type: (_) @owner) @extension
(closure_expression) @scope
(source_file [(macro_invocation) @items (expression_statement (macro_invocation) @items)])
(declaration_list [(macro_invocation) @items (expression_statement (macro_invocation) @items)])

(impl_item trait: (_) @supertype)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @supertype))

(mod_item name: (_) @module @bind !body)
(use_declaration argument: (_) @paths)

(function_item return_type: (_) @type @result)
(function_signature_item return_type: (_) @type @result)
(parameter pattern: (identifier) @bind type: (_) @type)
(let_declaration pattern: (identifier) @bind type: (_) @type)
(field_declaration name: (_) @bind type: (_) @type)
(const_item name: (_) @bind type: (_) @type)
(static_item name: (_) @bind type: (_) @type)
(type_item name: (_) @bind type: (_) @type)
(type_parameter name: (_) @bind bounds: (trait_bounds (_) @type))

(let_declaration pattern: (identifier) @bind value: (_) @value)
(let_condition pattern: (tuple_struct_pattern type: (_) . (identifier) @bind .) value: (_) @value)
(for_expression pattern: (identifier) @bind value: (_) @element)

(closure_parameters (identifier) @bind)
(tuple_pattern (identifier) @bind)
(tuple_struct_pattern type: (_) (identifier) @bind)
(type_parameter name: (_) @bind)

(call_expression function: (_) @call)
(struct_expression name: (_) @call)
(macro_invocation macro: (_) @call)
(macro_invocation (token_tree) @tokens)
(field_expression) @use
(_expression/identifier) @use
(_expression/scoped_identifier) @use
(_type/type_identifier) @use
(_type/scoped_type_identifier) @use
(generic_type type: (_) @use)
(_expression/scoped_identifier path: (identifier) @use)
