package estimate

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"
)

// This file carries a user's comments from a profile file's text to its next one.

// A comment is on a table, a key or a row. Its subject names that, and is empty at the file's end.
type comment struct {
	subject string
	text    string
	// beside says that it ends its subject's line. Otherwise it is above that.
	beside bool
}

// commentsOf finds the comments in the text that b was decoded from.
func commentsOf(data []byte, b *Book) (comments []comment) {
	var firstOnLine string
	var placed, previous int
	o := outline{
		subject: func(name string, offset int) {
			for ; placed < len(comments); placed++ {
				if !comments[placed].beside {
					comments[placed].subject = name
				}
			}
			if firstOnLine == "" || bytes.ContainsRune(data[previous:offset], '\n') {
				firstOnLine = name
			}
			previous = offset
		},
		comment: func(text string, offset int) {
			before := bytes.TrimSpace(data[lineStart(data, offset):offset])
			switch {
			case len(before) > 0:
				comments = append(comments, comment{subject: firstOnLine, text: text, beside: true})
			case text != preamble && text != firstPreamble:
				comments = append(comments, comment{text: text})
			}
		},
	}
	o.walk(data, b)
	return comments
}

// withComments puts comments into the text that b was encoded as. Those whose subject is gone
// go to the end.
func withComments(data []byte, b *Book, comments []comment) []byte {
	if len(comments) == 0 {
		return data
	}
	bySubject := map[string][]comment{}
	for _, c := range comments {
		bySubject[c.subject] = append(bySubject[c.subject], c)
	}
	onLine := map[int][]comment{} // by the offset of its start
	o := outline{
		subject: func(name string, offset int) {
			for _, c := range bySubject[name] {
				start := lineStart(data, offset)
				onLine[start] = append(onLine[start], c)
			}
			delete(bySubject, name)
		},
		comment: func(string, int) {},
	}
	o.walk(data, b)

	var out bytes.Buffer
	start := 0
	for line := range bytes.Lines(data) {
		writeLine(&out, line, onLine[start])
		start += len(line)
	}
	if len(bySubject) > 0 {
		out.WriteString("\n")
	}
	for _, c := range comments {
		if bySubject[c.subject] != nil {
			out.WriteString(c.text + "\n")
		}
	}
	return out.Bytes()
}

func writeLine(out *bytes.Buffer, line []byte, comments []comment) {
	indent := line[:len(line)-len(bytes.TrimLeft(line, " "))]
	for _, c := range comments {
		if !c.beside {
			fmt.Fprintf(out, "%s%s\n", indent, c.text)
		}
	}
	out.Write(bytes.TrimSuffix(line, []byte("\n")))
	for _, c := range comments {
		if c.beside {
			out.WriteString(" " + c.text)
		}
	}
	out.WriteString("\n")
}

func lineStart(data []byte, offset int) int { return bytes.LastIndexByte(data[:offset], '\n') + 1 }

// An outline goes through a valid file, and reports its subjects and comments in order.
type outline struct {
	subject func(name string, offset int)
	comment func(text string, offset int)

	// identities renames the entries whose places change as others come and go.
	identities map[string]string
	// entries counts those of each array so far.
	entries map[string]int
}

func keyName(table, key string) string { return table + "." + strconv.Quote(key) }

func placeName(array string, index int) string { return array + "." + strconv.Itoa(index) }

func identitiesOf(b *Book) map[string]string {
	identities := map[string]string{}
	for n, idle := range b.Idle {
		identities[placeName(keyName("", "idle"), n)] = fmt.Sprintf("idle %q %q %q", idle.Devices, idle.Basis, idle.Setup)
	}
	for name, p := range b.Profiles {
		array := keyName(keyName(keyName("", "profiles"), name), "recordings")
		for n, r := range p.Recordings {
			identities[placeName(array, n)] = keyName(array, r.ID)
		}
	}
	return identities
}

func (o *outline) walk(data []byte, b *Book) {
	o.identities = identitiesOf(b)
	o.entries = map[string]int{}
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(data)
	table := ""
	for parser.NextExpression() {
		for n := parser.Expression(); n != nil; n = n.Next() { // a comment may follow on its line
			if n.Kind == unstable.Table || n.Kind == unstable.ArrayTable {
				table = o.key("", n)
			} else {
				o.within(table, n)
			}
		}
	}
}

// key reports the subject that a header or a pair names.
func (o *outline) key(table string, n *unstable.Node) (name string) {
	name = table
	offset := 0
	for parts := n.Key(); parts.Next(); {
		name = keyName(name, string(parts.Node().Data))
		offset = int(parts.Node().Raw.Offset)
		if n.Kind == unstable.ArrayTable && parts.IsLast() {
			o.entries[name]++
		}
		name = o.latestEntry(name)
	}
	o.subject(name, offset)
	return name
}

// latestEntry gives a name back as it is, unless it is that of an array with entries.
func (o *outline) latestEntry(name string) string {
	if o.entries[name] == 0 {
		return name
	}
	place := placeName(name, o.entries[name]-1)
	if identity, known := o.identities[place]; known {
		return identity
	}
	return place
}

func (o *outline) within(name string, n *unstable.Node) {
	switch n.Kind {
	case unstable.Comment:
		o.comment(string(n.Data), int(n.Raw.Offset))
	case unstable.KeyValue:
		name = o.key(name, n)
		n = n.Value()
	}
	for children := n.Children(); children.Next(); {
		child := children.Node()
		childName := name
		if child.Kind == unstable.InlineTable {
			o.entries[name]++
			childName = o.latestEntry(name)
			o.subject(childName, int(child.Raw.Offset))
		}
		o.within(childName, child)
	}
}
