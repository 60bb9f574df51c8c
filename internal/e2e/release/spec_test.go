package release

import (
	"fmt"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// observeSpec reads the OpenAPI spec that the binary serves, from which users generate their clients.
func observeSpec(t *testing.T) facts {
	r, found := rig.New(t, "").Start(), facts{}
	spec, err := openapi3.NewLoader().LoadFromData([]byte(call(t, r, "GET /openapi.yaml", "").body))
	rig.Check(t, err)
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			found.add("%s is the operation %s", route, operation.OperationID)
			found.addRequest(route, slices.Concat(item.Parameters, operation.Parameters), operation.RequestBody)
			for status, response := range operation.Responses.Map() {
				for mediaType, content := range response.Value.Content {
					found.add("%s answers %s as %s", route, status, mediaType)
					if status != "default" || operation.OperationID == "submit" { // every route shares one problem document
						found.addSchema(fmt.Sprintf("%s answers %s: body", route, status), content.Schema.Value, inAnswer)
					}
				}
			}
		}
	}
	return found
}

// direction decides what is promised about a field's presence: a request may go on leaving it out, and an answer goes on having it.
type direction int

const (
	inRequest direction = iota
	inAnswer
)

func (f facts) addRequest(route string, parameters openapi3.Parameters, body *openapi3.RequestBodyRef) {
	needsParameter := false
	for _, reference := range parameters {
		parameter := reference.Value
		f.addSchema(fmt.Sprintf("%s takes: %s %s", route, parameter.In, parameter.Name), parameter.Schema.Value, inRequest)
		needsParameter = needsParameter || parameter.Required && parameter.In != openapi3.ParameterInPath
	}
	if !needsParameter {
		f.add("%s needs no query and no header", route)
	}
	if body == nil || !body.Value.Required {
		f.add("%s needs no body", route)
	}
	if body != nil {
		f.addSchema(route+" takes: body", body.Value.Content.Get("application/json").Schema.Value, inRequest)
	}
}

func (f facts) addSchema(subject string, schema *openapi3.Schema, direction direction) {
	kinds := schema.Type.Slice()
	switch {
	case len(kinds) == 0:
		f.add("%s has no fixed type", subject)
	case direction == inAnswer: // one more type would surprise a reader
		f.add("%s is %v", subject, slices.Sorted(slices.Values(kinds)))
	default:
		for _, kind := range kinds {
			f.add("%s may be %s", subject, kind)
		}
	}
	for _, value := range schema.Enum {
		f.add("%s may equal %v", subject, value)
	}
	if direction == inRequest { // a request may have any of the alternatives
		for _, alternative := range schema.AnyOf {
			f.addSchema(subject, alternative.Value, direction)
		}
	}
	for name, field := range schema.Properties {
		f.addSchema(subject+"."+name, field.Value, direction)
		required := slices.Contains(schema.Required, name)
		if direction == inAnswer && required {
			f.add("%s.%s is always there", subject, name)
		} else if direction == inRequest && !required {
			f.add("%s.%s may be left out", subject, name)
		}
	}
	if schema.Items != nil {
		f.addSchema(subject+"[]", schema.Items.Value, direction)
	}
	if values := schema.AdditionalProperties.Schema; values != nil {
		f.addSchema(subject+".*", values.Value, direction)
	}
}
