package estimate

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// This file checks a profile file's keys before it is decoded. The decoder's time grows with
// the square of their number, if they are unknown or are the names of profiles.

const maxProfiles = 1000

type keyChecker struct {
	parser   unstable.Parser
	fields   map[reflect.Type]map[string]reflect.Type
	profiles map[string]bool
}

// checkKeys leaves what is not TOML for the decoder to explain.
func checkKeys(data []byte) (err error) {
	c := &keyChecker{fields: map[reflect.Type]map[string]reflect.Type{}, profiles: map[string]bool{}}
	c.parser.Reset(data)
	root := reflect.TypeFor[Book]()
	for table := root; err == nil && c.parser.NextExpression(); {
		n := c.parser.Expression()
		if n.Kind == unstable.KeyValue {
			err = c.within(table, n)
		} else {
			table, err = c.follow(root, n)
		}
	}
	return err
}

// within checks a node that is decoded into a t.
func (c *keyChecker) within(t reflect.Type, n *unstable.Node) (err error) {
	if n.Kind == unstable.KeyValue {
		t, err = c.follow(t, n)
		n = n.Value()
	}
	for children := n.Children(); err == nil && children.Next(); {
		err = c.within(t, children.Node())
	}
	return err
}

// follow gives the type that a node's dotted key leads to from t.
func (c *keyChecker) follow(t reflect.Type, n *unstable.Node) (reflect.Type, error) {
	for parts := n.Key(); parts.Next(); {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		name := string(parts.Node().Data)
		if t.Kind() == reflect.Map {
			t = t.Elem()
			c.profiles[name] = true
			if len(c.profiles) > maxProfiles {
				return nil, fmt.Errorf("is over the limit of %d profiles", maxProfiles)
			}
			continue
		}
		t = c.fieldsOf(t)[strings.ToLower(name)]
		if t == nil {
			return nil, fmt.Errorf("is damaged at line %d (the key %.80q is unknown)", c.parser.Shape(parts.Node().Raw).Start.Line, name)
		}
	}
	return t, nil
}

func (c *keyChecker) fieldsOf(t reflect.Type) map[string]reflect.Type {
	if c.fields[t] == nil && t.Kind() == reflect.Struct {
		c.fields[t] = map[string]reflect.Type{}
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if name != "" {
				c.fields[t][name] = field.Type
			}
		}
	}
	return c.fields[t]
}
