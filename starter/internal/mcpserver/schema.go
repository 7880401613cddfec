package mcpserver

// schema is the JSON Schema of a tool's arguments. The SDK refuses a call that does not fit it.
type schema struct {
	Type                 string              `json:"type"`
	Properties           map[string]property `json:"properties"`
	Required             []string            `json:"required,omitempty"`
	AdditionalProperties bool                `json:"additionalProperties"`
}

// property describes one argument.
type property struct {
	Type        string `json:"type"`
	Description string `json:"description"`
}

func objectSchema(properties map[string]property, required ...string) schema {
	return schema{Type: "object", Properties: properties, Required: required}
}
