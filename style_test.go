package tines_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
)

// TestAConditionDoesOneThing allows a statement before a condition only if it sets a
// variable that the condition tests, as in `if err := f(); err != nil`.
func TestAConditionDoesOneThing(t *testing.T) {
	files := token.NewFileSet()
	equal(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		for node := range ast.Preorder(file) {
			if init, tested := conditionOf(node); init != nil && !setsAny(init, tested) {
				t.Errorf("%s: give this statement a line of its own", files.Position(init.Pos()))
			}
		}
		return err
	}), nil)
}

func conditionOf(node ast.Node) (init ast.Stmt, tested []ast.Expr) {
	switch s := node.(type) {
	case *ast.IfStmt:
		return s.Init, []ast.Expr{s.Cond}
	case *ast.SwitchStmt:
		if s.Tag != nil {
			return s.Init, []ast.Expr{s.Tag}
		}
		for _, clause := range s.Body.List {
			tested = append(tested, clause.(*ast.CaseClause).List...)
		}
		return s.Init, tested
	}
	return nil, nil
}

func setsAny(init ast.Stmt, tested []ast.Expr) bool {
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	var names []string
	for _, expression := range tested {
		for node := range ast.Preorder(expression) {
			if name, ok := node.(*ast.Ident); ok {
				names = append(names, name.Name)
			}
		}
	}
	return slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name, ok := target.(*ast.Ident)
		return ok && slices.Contains(names, name.Name)
	})
}
