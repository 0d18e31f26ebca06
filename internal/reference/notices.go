package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io/fs"
	"strconv"
	"strings"
)

func writeNotices(out *markdown, root fs.FS) error {
	files, err := parseSource(root, "internal/notice")
	if err != nil {
		return err
	}
	out.paragraph("Each warning has a `code` for scripts, and a `message` that explains it and may be reworded in any release.")
	for _, file := range files {
		for _, block := range declarations(file, token.CONST) {
			rows, err := codeRows(block)
			if err != nil {
				return err
			}
			if rows != nil {
				out.heading(2, strings.TrimSuffix(oneLine(block.Doc.Text()), "."))
				out.table([]string{"Code", "Meaning"}, rows)
			}
		}
	}
	return nil
}

// codeRows has a row for each constant of the type Code.
func codeRows(block *ast.GenDecl) (rows [][]string, err error) {
	for _, spec := range block.Specs {
		constant := spec.(*ast.ValueSpec)
		if constant.Type == nil || strings.TrimPrefix(types.ExprString(constant.Type), "notice.") != "Code" {
			continue
		}
		name := constant.Names[0].Name
		value, ok := constant.Values[0].(*ast.BasicLit)
		if !ok || constant.Doc == nil || block.Doc == nil {
			return nil, fmt.Errorf("notice.%s needs a literal value and a comment, in a block whose comment is its heading", name)
		}
		text, err := strconv.Unquote(value.Value)
		if err != nil {
			return nil, err
		}
		rows = append(rows, []string{code(text), strings.TrimPrefix(constant.Doc.Text(), name+": ")})
	}
	return rows, nil
}
