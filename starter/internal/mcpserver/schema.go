package mcpserver

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/code-researcher/code-researcher/internal/crash"
)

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

// outputSchema is the schema that the SDK would infer, but for a severity, which is a number in Go and a name in JSON.
// Like the SDK, it panics on a type that has none.
func outputSchema[Output any]() *jsonschema.Schema {
	inferred, err := jsonschema.For[Output](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[crash.Severity](): {Type: "string"}},
	})
	if err != nil {
		panic(err)
	}
	return inferred
}
