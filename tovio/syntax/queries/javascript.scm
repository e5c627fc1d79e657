(field_definition property: (_) @name) @definition.variable
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @definition.method

(class_heritage (_) @supertype)

(field_definition property: (_) @bind value: (_) @value)
(formal_parameters (identifier) @bind)
