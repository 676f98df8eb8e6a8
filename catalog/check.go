package catalog

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ocxproxy/ocx-proxy/internal/wire"
)

// Check reports why Codex would refuse a list, which one bad row is enough for.
func Check(document []byte) error {
	list, err := wire.ParseObject(document)
	if err != nil {
		return fmt.Errorf("the list does not parse: %w", err)
	}
	slugs := map[string]bool{}
	for _, raw := range list.List("models") {
		row, err := parseRow(raw)
		if err != nil {
			return err
		}
		slug := row.Text("slug")
		if slugs[slug] {
			return fmt.Errorf("model %q is listed twice", slug)
		}
		slugs[slug] = true
	}
	if len(slugs) == 0 {
		return errors.New("the list has no models")
	}
	return nil
}

// CheckRow reports why Codex would refuse a list with this row in it.
func CheckRow(row json.RawMessage) error {
	_, err := parseRow(row)
	return err
}

func parseRow(raw []byte) (*wire.Object, error) {
	row, err := wire.ParseObject(raw)
	if err != nil {
		return nil, fmt.Errorf("a row does not parse: %w", err)
	}
	if row.Text("slug") == "" {
		return nil, errors.New("a row has no slug")
	}
	if err := checkFields(row); err != nil {
		return nil, fmt.Errorf("model %q: %w", row.Text("slug"), err)
	}
	return row, nil
}

// checkFields lets unknown keys and names pass, as a later Codex may know them.
func checkFields(row *wire.Object) error {
	type level struct{ Effort, Description *string }
	var levels []level
	for _, field := range []struct {
		key  string
		into any
	}{
		{"display_name", new(string)}, {"shell_type", new(string)}, {"visibility", new(string)},
		{"supported_in_api", new(bool)}, {"support_verbosity", new(bool)}, {"priority", new(int32)},
		{"truncation_policy", new(struct{ Limit int64 })}, {"experimental_supported_tools", new([]string)},
		{"supported_reasoning_levels", &levels},
	} {
		if value := row.Get(field.key); string(value) == "null" || json.Unmarshal(value, field.into) != nil {
			return fmt.Errorf("%s is missing or of the wrong type", field.key)
		}
	}
	for _, l := range levels {
		if l.Effort == nil || l.Description == nil {
			return errors.New("a reasoning level lacks its effort or its description")
		}
	}
	if !isString(row.Get("base_instructions")) && !isString(wire.Peek(row.Get("model_messages"), "instructions_template")) {
		return errors.New("base_instructions is missing")
	}
	for _, modality := range row.List("input_modalities") {
		if !isModality(wire.Text(modality)) {
			return fmt.Errorf("the input modality %q is not text, image or audio", wire.Text(modality))
		}
	}
	return nil
}

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }
