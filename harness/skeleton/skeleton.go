// Package skeleton writes a module in which a user adds scenarios, faults and checks of their own.
package skeleton

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// StoatModule is the path by which the new module imports stoat.
const StoatModule = "github.com/stoat-harness/stoat"

// example is compiled, linted and run with the rest of stoat, so what a user gets is tested.
//
//go:embed example/*.go
var example embed.FS

// Module describes the module to write.
type Module struct {
	Path string
	// Version is the release of stoat to require. Without one, `go mod tidy` picks the latest.
	Version string
	// Checkout is a local copy of stoat to use in place of a release.
	Checkout string
}

// Write puts the module into dir and names its files. It writes nothing if one of them is there already.
func (m Module) Write(dir string) (written []string, err error) {
	files, err := m.files()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if _, err := os.Lstat(filepath.Join(dir, file.name)); err == nil {
			return nil, fmt.Errorf("%s is there already: name a new folder", filepath.Join(dir, file.name))
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for _, file := range files {
		written = append(written, file.name)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file.name), file.content, 0o644))
	}
	return written, err
}

type file struct {
	name    string
	content []byte
}

func (m Module) files() ([]file, error) {
	goMod, err := m.goMod()
	if err != nil {
		return nil, err
	}
	files := []file{{"go.mod", goMod}, {".gitignore", []byte("/results/\n")}}
	sources, _ := fs.Glob(example, "example/*") // they are embedded
	for _, source := range sources {
		content, _ := example.ReadFile(source)
		files = append(files, file{filepath.Base(source), content})
	}
	return files, nil
}

func (m Module) goMod() ([]byte, error) {
	if err := module.CheckImportPath(m.Path); err != nil {
		return nil, fmt.Errorf("%w; name the module with --module", err)
	}
	var mod modfile.File
	err := errors.Join(mod.AddModuleStmt(m.Path), mod.AddGoStmt("1.27"))
	if m.Checkout != "" {
		checkout, _ := filepath.Abs(m.Checkout) // if it fails, so does the reading
		if theirs, _ := os.ReadFile(filepath.Join(checkout, "go.mod")); modfile.ModulePath(theirs) != StoatModule {
			return nil, fmt.Errorf("%s is not a checkout of stoat", m.Checkout)
		}
		err = errors.Join(err, mod.AddRequire(StoatModule, "v0.0.0"), mod.AddReplace(StoatModule, "", checkout, ""))
	} else if m.Version != "" {
		err = errors.Join(err, mod.AddRequire(StoatModule, m.Version))
	}
	return modfile.Format(mod.Syntax), err
}
