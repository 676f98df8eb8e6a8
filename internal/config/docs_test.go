package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// settings maps each key, as the manual writes it, to its field.
func settings(t reflect.Type, prefix string) map[string]reflect.StructField {
	all := map[string]reflect.StructField{}
	for f := range t.Fields() {
		inner, step := f.Type, "."
		if steps := map[reflect.Kind]string{reflect.Slice: "[].", reflect.Map: ".NAME.", reflect.Pointer: "."}; steps[inner.Kind()] != "" {
			inner, step = inner.Elem(), steps[inner.Kind()]
		}
		if inner.Kind() == reflect.Struct {
			maps.Copy(all, settings(inner, prefix+keyOf(f)+step))
		} else {
			all[prefix+keyOf(f)] = f
		}
	}
	return all
}

func TestTheManualListsEachSettingWithItsWordsAndDefault(t *testing.T) {
	all := settings(reflect.TypeFor[Config](), "")
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\S+)` \\|([^|]*)\\|.*").FindAllStringSubmatch(read(t, "../../docs/settings.md"), -1) {
		key, byDefault := row[1], strings.Trim(row[2], " `")
		listed = append(listed, key)
		for word := range strings.FieldsSeq(all[key].Tag.Get("enum")) {
			if !strings.Contains(row[0], "`"+word+"`") {
				t.Errorf("the row of %s lacks `%s`", key, word)
			}
		}
		if strings.Contains(row[2], "`") && !strings.ContainsAny(key, "[N") {
			equal(t, Default(), mustParse(t, strings.Replace(key, ".", ":\n  ", 1)+": "+byDefault))
		}
	}
	slices.Sort(listed)
	equal(t, slices.Sorted(maps.Keys(all)), listed)
}

func TestTheExampleIsTheDefaultsAndShowsEachSetting(t *testing.T) {
	t.Setenv("CI_KEY", "abc")
	example := read(t, "../../config.example.yaml")
	equal(t, Default(), mustParse(t, example))

	uncommented := mustParse(t, regexp.MustCompile(`(?m)^( *)# `).ReplaceAllString(example, "$1"))
	equal(t, 3, len(uncommented.Providers))
	for key, f := range settings(reflect.TypeFor[Config](), "") {
		if !regexp.MustCompile(`\b` + keyOf(f) + `\b`).MatchString(example) {
			t.Errorf("the example lacks %s", key)
		}
	}
}
