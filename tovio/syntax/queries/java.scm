(class_declaration name: (_) @name) @definition.class
(record_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(annotation_type_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.enum
(enum_constant name: (_) @name) @definition.variable
(field_declaration declarator: (_ name: (_) @name) @definition.variable)
(constant_declaration declarator: (_ name: (_) @name) @definition.variable)
(record_declaration parameters: (_ (formal_parameter name: (_) @name) @definition.property))
(constructor_declaration name: (_) @name) @definition.constructor
(compact_constructor_declaration name: (_) @name) @definition.constructor
(annotation_type_element_declaration name: (_) @name) @definition.method
(method_declaration name: (_) @name) @definition.method
(method_declaration
  (modifiers (_ name: (_) @_marker (#match? @_marker "(^|\\.)((Parameterized|Repeated)?Test|TestFactory)$")))
  name: (_) @name) @definition.test
(lambda_expression) @scope

(superclass (_) @supertype)
(super_interfaces (type_list (_) @supertype))
(extends_interfaces (type_list (_) @supertype))

(package_declaration [(identifier) (scoped_identifier)] @module @wildcard)
(import_declaration) @paths

(method_declaration type: (_) @type @result)
(record_declaration parameters: (_ (formal_parameter type: (_) @type @result)))
(formal_parameter type: (_) @type name: (_) @bind)
(field_declaration type: (_) @type declarator: (_ name: (_) @bind))
(local_variable_declaration type: (_) @type declarator: (_ name: (_) @bind) (#not-eq? @type "var"))
(enhanced_for_statement type: (_) @type name: (_) @bind (#not-eq? @type "var"))
(resource type: (_) @type name: (_) @bind (#not-eq? @type "var"))
(catch_formal_parameter (catch_type) @type name: (_) @bind)
(instanceof_expression right: (_) @type name: (_) @bind)

(local_variable_declaration declarator: (_ name: (_) @bind value: (_) @value))
(resource name: (_) @bind value: (_) @value)
(enhanced_for_statement name: (_) @bind value: (_) @element)

(lambda_expression parameters: (identifier) @bind)
(inferred_parameters (identifier) @bind)
(type_parameter (type_identifier) @bind)

(method_invocation) @call
(explicit_constructor_invocation (super) @call)
(object_creation_expression type: (_) @call)
[(field_access) (method_reference) (scoped_type_identifier)] @use
(primary_expression/identifier) @use
(_unannotated_type/type_identifier) @use
(generic_type . (type_identifier) @use)
(marker_annotation name: (_) @use)
(annotation name: (_) @use)
