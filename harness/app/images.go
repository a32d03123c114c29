package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// findImages gives each service an image that is present, or one to build without the network.
// A pull, or a build that downloads, would contact hosts that the user's files name.
func (p *Project) findImages(ctx context.Context, docker client.APIClient) (notes []string, builds bool, err error) {
	for _, name := range p.Services() {
		service := p.model.at("services").at(name)
		image, build := cmp.Or(service.text("image"), p.model.text("name")+"-"+name), service.at("build")
		found, err := docker.ImageInspect(ctx, image)
		switch {
		case err == nil:
			if service["image"] = image; build != nil {
				notes = append(notes, fmt.Sprintf("%s runs the image that was built at %.16s UTC; `docker compose build` renews it", name, found.Created))
			}
			service.drop("build")
		case !errdefs.IsNotFound(err):
			return nil, false, err
		case build == nil:
			return nil, false, fmt.Errorf("the image %s of %s is not here, and stoat pulls none: run `docker compose pull` first", image, name)
		default:
			if err := checkOffline(ctx, docker, build); err != nil {
				return nil, false, fmt.Errorf("stoat builds without the network, and %s %w: run `docker compose build` first", name, err)
			}
			build.drop("pull", "cache_from", "cache_to", "tags", "extra_hosts", "ssh")
			build["network"], builds = "none", true
		}
	}
	return notes, builds, nil
}

func checkOffline(ctx context.Context, docker client.APIClient, build object) error {
	dir, dockerfile := build.text("context"), build.text("dockerfile_inline")
	if !filepath.IsAbs(dir) || build["additional_contexts"] != nil {
		return errors.New("has a build context that is not one folder")
	}
	if path := build.text("dockerfile"); dockerfile == "" {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("has no Dockerfile (%w)", err)
		}
		dockerfile = string(content)
	}
	if download.MatchString(dockerfile) {
		return errors.New("has a Dockerfile that downloads")
	}
	for _, image := range baseImages(dockerfile, build.at("args")) {
		if _, err := docker.ImageInspect(ctx, image); err != nil {
			return fmt.Errorf("needs the image %q, which is not here", image)
		}
	}
	return nil
}

var (
	download   = regexp.MustCompile(`(?im)^\W*#\s*syntax\s*=|^\s*ADD\s(.*\\\r?\n)*.*(://|git@|\$)`)
	otherImage = regexp.MustCompile(`(?:--|,)from=([^\s,]+)`)
)

// baseImages lists the images that a Dockerfile reads. What it cannot work out names no image that is present.
func baseImages(dockerfile string, given object) (images []string) {
	arguments, stages := map[string]string{}, []string{"scratch"}
	need := func(name string) {
		name = os.Expand(name, func(variable string) string {
			variable, fallback, _ := strings.Cut(variable, ":-")
			return cmp.Or(given.text(variable), arguments[variable], fallback)
		})
		if _, err := strconv.Atoi(name); err != nil && !slices.Contains(stages, strings.ToLower(name)) {
			images = append(images, name)
		}
	}
	for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\\\r\n", "", "\\\n", "").Replace(dockerfile)) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "--") })
		if len(words) < 2 {
			continue
		}
		switch strings.ToUpper(words[0]) {
		case "ARG":
			if name, value, set := strings.Cut(words[1], "="); set {
				arguments[name] = strings.Trim(value, `"'`)
			}
		case "FROM":
			if need(words[1]); len(words) > 3 {
				stages = append(stages, strings.ToLower(words[3]))
			}
		case "COPY", "RUN":
			for _, match := range otherImage.FindAllStringSubmatch(line, -1) {
				need(match[1])
			}
		}
	}
	return images
}
