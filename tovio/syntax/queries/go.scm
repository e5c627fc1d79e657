(function_declaration name: (_) @name) @definition.function
(method_declaration receiver: (_ (parameter_declaration type: (_) @owner)) name: (_) @name) @definition.method
(method_elem name: (_) @name) @definition.method
(type_alias name: (_) @name) @definition.type
(type_spec name: (_) @name) @definition.type
(type_spec name: (_) @name type: (struct_type)) @definition.struct
(type_spec name: (_) @name type: (interface_type)) @definition.interface
(source_file (const_declaration (const_spec name: (identifier) @name) @definition.variable))
(source_file (var_declaration (var_spec name: (identifier) @name) @definition.variable))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name) @definition.variable)))
[(func_literal) (function_type)] @scope

(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @supertype))))
(interface_type (type_elem . [(type_identifier) (qualified_type) (generic_type)] @supertype .))

(import_spec !name path: (_) @module @package)
(import_spec name: (package_identifier) @bind path: (_) @module)
(import_spec name: (dot) @wildcard path: (_) @module)

; Of several results, the first is the one that has methods called on it.
(function_declaration result: [(_simple_type) @type @result (parameter_list . (_ type: (_) @type @result))])
(method_declaration result: [(_simple_type) @type @result (parameter_list . (_ type: (_) @type @result))])
(method_elem result: [(_simple_type) @type @result (parameter_list . (_ type: (_) @type @result))])
(parameter_declaration name: (_) @bind type: (_) @type)
(field_declaration name: (_) @bind type: (_) @type)
(var_spec name: (identifier) @bind type: (_) @type)
(type_alias name: (_) @bind type: (_) @type)

(var_spec . name: (identifier) @bind value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (identifier) @bind) right: (expression_list . (_) @value))
(range_clause left: (expression_list (_) . (identifier) @bind) right: (_) @element)

(short_var_declaration left: (expression_list (identifier) @bind))
(range_clause left: (expression_list (identifier) @bind))
(type_switch_statement alias: (expression_list (identifier) @bind))
(variadic_parameter_declaration name: (_) @bind)
(type_parameter_declaration name: (_) @bind)

(call_expression function: (_) @call)
(type_conversion_expression type: (generic_type) @call)
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @call)
[(selector_expression) (qualified_type)] @use
(_expression/identifier) @use
(_simple_type/type_identifier) @use
(generic_type type: (type_identifier) @use)
