(function_signature name: (_) @name) @definition.function
[(function_signature name: (_) @name) (method_signature name: (_) @name)] @stub
(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(type_alias_declaration name: (_) @name) @definition.type
(enum_declaration name: (_) @name) @definition.enum
(enum_body [(property_identifier) @name (enum_assignment name: (_) @name)] @definition.variable)
(internal_module name: (_) @name) @definition.module
(module name: (_) @name) @definition.module
(ambient_declaration (_ (variable_declarator name: (identifier) @name) @definition.variable))
(internal_module body: (_ (_ (variable_declarator name: (identifier) @name !value) @definition.variable)))
(method_signature name: (_) @name) @definition.method
(abstract_method_signature name: (_) @name) @definition.method
(interface_body (property_signature name: (_) @name) @definition.variable)
(public_field_definition name: (_) @name) @definition.variable
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @definition.method
[(function_type) (constructor_type) (call_signature) (construct_signature)] @scope

(extends_clause value: (_) @supertype)
(implements_clause (_) @supertype)
(extends_type_clause type: (_) @supertype)

(function_declaration return_type: (_) @type @result)
(function_signature return_type: (_) @type @result)
(arrow_function return_type: (_) @type @result)
(method_definition return_type: (_) @type @result)
(method_signature return_type: (_) @type @result)
(abstract_method_signature return_type: (_) @type @result)
(required_parameter pattern: (identifier) @bind type: (_) @type)
(optional_parameter pattern: (identifier) @bind type: (_) @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @type)
(variable_declarator name: (identifier) @bind type: (_) @type)
(public_field_definition name: (_) @bind type: (_) @type)
(property_signature name: (_) @bind type: (_) @type)
(type_alias_declaration name: (_) @bind value: [(type_identifier) (generic_type) (union_type)] @type)

(public_field_definition name: (_) @bind value: (_) @value)

(required_parameter pattern: (identifier) @bind !type)
(optional_parameter pattern: (identifier) @bind !type)
(type_parameter name: (_) @bind)

(primary_type/type_identifier) @use
(generic_type name: (type_identifier) @use)
(nested_type_identifier) @use
