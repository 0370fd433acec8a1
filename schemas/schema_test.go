package schemas_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"nuruk/schemas/event"
	"nuruk/schemas/recipe"
	"nuruk/schemas/run"
)

var update = flag.Bool("update", false, "write the schemas")

func TestSchemasAreCurrent(t *testing.T) {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true}
	require.NoError(t, reflector.AddGoComments("nuruk/schemas", "."))
	types := map[string]any{"recipe.v1": recipe.Recipe{}, "summary.v1": run.Summary{}, "events/corpus.added.v1": event.CorpusAdded{}}
	for _, e := range event.All() {
		name := string(e.Type())
		if _, isShard := e.(event.Shard); isShard {
			name = "shard"
		}
		types["events/"+name+".v1"] = e
	}
	for name, value := range types {
		// What nuruk writes may gain fields; an unknown key in what users write is a mistake.
		reflector.AllowAdditionalProperties = name != "recipe.v1" && name != "events/corpus.added.v1"
		want, err := json.MarshalIndent(reflector.Reflect(value), "", "  ")
		require.NoError(t, err)
		path := name + ".json"
		if *update {
			require.NoError(t, os.WriteFile(path, append(want, '\n'), 0o644))
		}
		got, err := os.ReadFile(path)
		require.NoError(t, err, "run go generate ./schemas")
		require.JSONEq(t, string(want), string(got), "run go generate ./schemas")
	}
}

func TestTheSchemaJudgesRecipes(t *testing.T) {
	schema, err := validator.NewCompiler().Compile("recipe.v1.json")
	require.NoError(t, err)
	data, err := os.ReadFile("../examples/quickstart/recipe.yaml")
	require.NoError(t, err)
	var starter map[string]any
	require.NoError(t, yaml.Unmarshal(data, &starter))
	require.NoError(t, schema.Validate(starter))

	starter["train"] = map[string]any{"model": map[string]any{"layers": 2}, "tokens": "500B"}
	require.NoError(t, schema.Validate(starter))
	starter["tokeniser"] = "x"
	require.Error(t, schema.Validate(starter))
}
