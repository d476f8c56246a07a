package host

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// Encode writes JSON as the other SDKs do, with no escapes for HTML.
func Encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Decode is json.Unmarshal, except that in an `any`, an integer that float64 could round becomes a
// json.Number.
func Decode(text []byte, target any) error {
	if !hasLongNumber(text) || !json.Valid(text) {
		return json.Unmarshal(text, target)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(target); err != nil {
		return err
	}
	restoreFloats(reflect.ValueOf(target))
	return nil
}

// Up to here, a float64 holds every integer. It has 16 digits.
const maxExact = 1 << 53

func hasLongNumber(text []byte) bool {
	digits := 0
	for _, b := range text {
		if digits++; b < '0' || b > '9' {
			digits = 0
		} else if digits == 16 {
			return true
		}
	}
	return false
}

func restoreFloats(value reflect.Value) {
	switch value.Kind() {
	case reflect.Interface:
		if !value.CanSet() {
			return
		}
		if number, is := value.Interface().(json.Number); is && value.NumMethod() == 0 {
			value.Set(reflect.ValueOf(narrow(number)))
		} else {
			restoreFloats(value.Elem())
		}
	case reflect.Pointer:
		restoreFloats(value.Elem())
	case reflect.Struct:
		for i := 0; i < value.NumField(); i++ {
			if field := value.Type().Field(i); field.IsExported() || field.Anonymous {
				restoreFloats(value.Field(i))
			}
		}
	case reflect.Slice, reflect.Array:
		for i := 0; i < value.Len(); i++ {
			restoreFloats(value.Index(i))
		}
	case reflect.Map:
		for entries := value.MapRange(); value.CanInterface() && entries.Next(); {
			// An entry cannot be changed in place.
			entry := reflect.New(value.Type().Elem()).Elem()
			entry.Set(entries.Value())
			restoreFloats(entry)
			value.SetMapIndex(entries.Key(), entry)
		}
	}
}

func narrow(number json.Number) any {
	size, err := strconv.ParseUint(strings.TrimPrefix(string(number), "-"), 10, 64)
	isBig := !strings.ContainsAny(string(number), ".eE") && (err != nil || size > maxExact)
	if float, err := number.Float64(); err == nil && !isBig {
		return float
	}
	return number
}
