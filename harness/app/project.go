package app

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/suggest"
)

const largestComposeFile = 4 << 20

// object is part of a project, as `compose config` prints it: in the long syntax, with variables filled in.
type object map[string]any

func (o object) at(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

// make is at, for an object that is about to be changed.
func (o object) make(key string) object {
	if o.at(key) == nil {
		o[key] = map[string]any{}
	}
	return o.at(key)
}

// text undoes the doubling of $, which is there so that Compose can read its own output.
func (o object) text(key string) string {
	if o[key] == nil {
		return ""
	}
	return strings.ReplaceAll(fmt.Sprint(o[key]), "$$", "$")
}

func (o object) list(key string) []any {
	items, _ := o[key].([]any)
	return items
}

func (o object) keys() []string { return slices.Sorted(maps.Keys(o)) }

func (o object) drop(keys ...string) {
	for _, key := range keys {
		delete(o, key)
	}
}

// Project is a Compose project, one of whose services is the broker. It can be started once.
type Project struct {
	compose []string
	dir     string
	model   object
	broker  string
	// original is the broker's service, which is no longer in the model.
	original object
}

// LoadProject has Compose read a file, and refuses what could not be kept from the outside.
func LoadProject(ctx context.Context, file, brokerService string) (*Project, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if err := checkComposeFile(path); err != nil {
		return nil, fmt.Errorf("--compose: %w", err)
	}
	p := &Project{dir: filepath.Dir(path), broker: brokerService}
	if p.compose, err = findCompose(ctx); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	config := exec.CommandContext(ctx, p.compose[0], slices.Concat(p.compose[1:], []string{"--file", path, "config", "--format", "json"})...)
	// Compose would fetch what an include or an extends names, at any depth, just to read the file.
	config.Stderr, config.Env = &stderr, append(os.Environ(), "COMPOSE_EXPERIMENTAL_GIT_REMOTE=false", "COMPOSE_EXPERIMENTAL_OCI_REMOTE=false")
	printed, err := config.Output()
	if err != nil && strings.Contains(stderr.String(), "remote resource is disabled") {
		return nil, fmt.Errorf("%s includes a remote file, and stoat contacts no host that a file names; use a local copy", file)
	} else if err != nil {
		var secrets Secrets
		secrets.AddCommand(stderr.String())
		return nil, fmt.Errorf("%s: %s (%w)", file, secrets.Hide(strings.TrimSpace(stderr.String())), err)
	}
	if err := p.take(printed); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p, nil
}

func checkComposeFile(path string) error {
	info, err := os.Stat(path)
	if err == nil && info.Size() > largestComposeFile {
		return fmt.Errorf("%s is larger than %d MiB", path, largestComposeFile>>20)
	}
	return err
}

// findCompose takes Docker's plugin or the program on its own, from version 2.
func findCompose(ctx context.Context) ([]string, error) {
	for _, line := range [][]string{{"docker", "compose"}, {"docker-compose"}} {
		version, err := exec.CommandContext(ctx, line[0], slices.Concat(line[1:], []string{"version", "--short"})...).Output()
		if err == nil && !bytes.HasPrefix(version, []byte("1.")) {
			return line, nil
		}
	}
	return nil, errors.New("--compose needs Docker Compose 2 or later, and neither `docker compose` nor `docker-compose` runs here")
}

func (p *Project) take(printed []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(printed))
	decoder.UseNumber()
	if err := decoder.Decode(&p.model); err != nil {
		return fmt.Errorf("reading what Compose printed: %w", err)
	}
	services := p.model.at("services")
	if p.broker == "" {
		return fmt.Errorf("--broker-service must name the service that is RabbitMQ, one of: %s", strings.Join(services.keys(), ", "))
	}
	if p.original = services.at(p.broker); p.original == nil {
		return suggest.Unknown("service", p.broker, services.keys())
	}
	if delete(services, p.broker); len(services) == 0 {
		return fmt.Errorf("it has no service but %s", p.broker)
	}
	for _, name := range services.keys() {
		if way := p.wayOut(services.at(name)); way != "" {
			return fmt.Errorf("the service %s has %s, with which it could reach hosts outside the test", name, way)
		}
	}
	return nil
}

func (p *Project) wayOut(service object) string {
	// The relay in the broker's place is on a network that is not internal.
	if mode := service.text("network_mode"); mode == "service:"+p.broker || mode != "" && mode != "none" && !strings.HasPrefix(mode, "service:") {
		return "network_mode: " + mode
	}
	for _, key := range []string{"provider", "models", "use_api_socket", "privileged"} {
		if service[key] != nil && service[key] != false {
			return key
		}
	}
	for _, mount := range service.list("volumes") {
		if mount, _ := mount.(map[string]any); strings.HasSuffix(object(mount).text("source"), "docker.sock") {
			return "the Docker socket"
		}
	}
	return ""
}

// Services names all but the broker.
func (p *Project) Services() []string { return p.model.at("services").keys() }

// NeedsBroker says whether a service depends_on the broker's.
func (p *Project) NeedsBroker(service string) bool {
	return p.model.at("services").at(service).at("depends_on")[p.broker] != nil
}

// Login is the user and virtual host that the official image would have made for the broker's service.
func (p *Project) Login() (user, password, vhost string) {
	variables := p.original.at("environment")
	return cmp.Or(variables.text("RABBITMQ_DEFAULT_USER"), "guest"), cmp.Or(variables.text("RABBITMQ_DEFAULT_PASS"), "guest"),
		cmp.Or(variables.text("RABBITMQ_DEFAULT_VHOST"), "/")
}

// tell names the project's secrets.
func (p *Project) tell(secrets *Secrets) {
	services := []object{p.original}
	for _, name := range p.Services() {
		services = append(services, p.model.at("services").at(name))
	}
	for _, service := range services {
		for _, variables := range []object{service.at("environment"), service.at("build").at("args")} {
			for name := range variables {
				secrets.AddVariables(name + "=" + variables.text(name))
			}
		}
		secrets.AddCommand(strings.Trim(service.text("command"), "[]"))
	}
	for name := range p.model.at("secrets") {
		secret := p.model.at("secrets").at(name)
		content, _ := os.ReadFile(secret.text("file")) // Compose reports one that is missing
		secrets.Add(string(content), os.Getenv(secret.text("environment")))
	}
}
