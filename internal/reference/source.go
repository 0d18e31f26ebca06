package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"strings"
)

// parseSource reads the Go files in and below a folder, in the order of their names, without the tests.
func parseSource(root fs.FS, dir string) (files []*ast.File, err error) {
	positions := token.NewFileSet()
	err = fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(positions, name, text, parser.ParseComments|parser.SkipObjectResolution)
		files = append(files, file)
		return err
	})
	return files, err
}

// declarations lists a file's top-level declarations of one kind, such as token.CONST.
func declarations(file *ast.File, kind token.Token) (found []*ast.GenDecl) {
	for _, declaration := range file.Decls {
		if general, ok := declaration.(*ast.GenDecl); ok && general.Tok == kind {
			found = append(found, general)
		}
	}
	return found
}
