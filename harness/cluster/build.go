package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/moby/go-archive"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/jsonmessage"

	"github.com/stoat-harness/stoat/config"
)

// build makes an image from one of config's recipes. addFiles, if any, completes the build context.
func (e *Engine) build(ctx context.Context, name, recipe string, arguments map[string]*string, addFiles func(dir string) error) error {
	dir, err := e.scratchDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, err := fs.Sub(config.Images, "images/"+recipe)
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	if addFiles != nil {
		if err := addFiles(dir); err != nil {
			return err
		}
	}
	tar, err := archive.TarWithOptions(dir, &archive.TarOptions{})
	if err != nil {
		return err
	}
	defer tar.Close()
	built, err := e.docker.ImageBuild(ctx, tar, client.ImageBuildOptions{Tags: []string{name}, BuildArgs: arguments, Remove: true, ForceRemove: true})
	if err != nil {
		return err
	}
	return outcome(built.Body)
}

// scratchDir has a fixed name, which the set-up lock makes safe, so a killed build leaves at most one behind.
func (e *Engine) scratchDir() (string, error) {
	dir := e.cacheDir + "/image-build"
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, os.Mkdir(dir, 0o755)
}

// outcome reads Docker's progress stream, which is where a failure is reported.
func outcome(stream io.ReadCloser) error {
	defer stream.Close()
	var output bytes.Buffer
	if err := jsonmessage.DisplayStream(stream, &output); err != nil {
		return fmt.Errorf("%w\n%s", err, lastLines(output.String()))
	}
	return nil
}

// recipeHash is part of each built image's tag, so that a changed recipe is built again.
func recipeHash() string {
	hash := sha256.New()
	fmt.Fprint(hash, holderPackages)
	recipes, _ := fs.Glob(config.Images, "images/*/*")
	for _, path := range recipes {
		content, _ := config.Images.ReadFile(path)
		hash.Write(content)
	}
	return fmt.Sprintf("%.4x", hash.Sum(nil))
}
