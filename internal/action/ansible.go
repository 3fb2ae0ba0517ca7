package action

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

type ansibleKind struct {
	*Runner
	action *api.AnsibleAction
}

// prepare asks Ansible whom the run would reach. Left to itself, it succeeds
// on no host at all, and takes a group with the node's name for the node.
func (k ansibleKind) prepare(ctx context.Context, t *try) error {
	id := t.id() + "/hosts"
	if err := k.start(ctx, t, id, "--list-hosts"); err != nil {
		return err
	}
	defer k.local.forget(id)
	defer k.local.find(id).end()
	listing, err := k.local.await(ctx, t, id, ansibleCause)
	if err != nil {
		return err
	}
	if listing.outcome == stopped {
		return lifecycle.ErrStopped
	}
	if err := checkHosts(listing, k.host(t)); err != nil {
		return refusal{err}
	}
	return nil
}

func (k ansibleKind) run(ctx context.Context, t *try) (result, error) {
	if t.fresh {
		if err := k.requireDrained(ctx, t); err != nil {
			return result{}, err
		}
		if err := k.start(ctx, t, t.id()); err != nil {
			return result{}, err
		}
	}
	return k.local.await(ctx, t, t.id(), ansibleCause)
}

// host is the node's name in the inventory, or "" in a rollout's own hooks.
func (k ansibleKind) host(t *try) string {
	if upgrade := t.node(); upgrade != nil {
		return cmp.Or(k.action.InventoryNames[upgrade.Spec.NodeName], upgrade.Spec.NodeName)
	}
	return ""
}

func (k ansibleKind) start(ctx context.Context, t *try, id string, more ...string) error {
	env, err := k.environment(ctx, t, k.action.Env)
	if err != nil {
		return err
	}
	c := command{dir: within(k.local.dir, k.action.WorkingDir), env: env}
	if _, err := os.Stat(c.dir); err != nil {
		return refusal{fmt.Errorf("workingDir: %w", err)}
	}
	options, err := ansibleOptions(k.action, k.host(t))
	if err != nil {
		return refusal{err}
	}
	playbook := k.action.Playbook
	if k.action.Tasks != "" {
		if playbook, err = wrapTasks(within(c.dir, k.action.Tasks)); err != nil {
			return refusal{err}
		}
		c.scratch = filepath.Dir(playbook)
	}
	c.argv = slices.Concat([]string{"ansible-playbook"}, options, more, []string{"--", playbook})
	if err := k.local.start(id, c); err != nil {
		return refusal{err}
	}
	return nil
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func ansibleOptions(action *api.AnsibleAction, host string) ([]string, error) {
	options := slices.Clone(action.Args)
	for _, source := range action.Inventory {
		options = append(options, "--inventory="+source)
	}
	for _, file := range action.ExtraVarsFiles {
		options = append(options, "--extra-vars=@"+file)
	}
	if action.ExtraVars != nil {
		var vars any
		decoder := json.NewDecoder(bytes.NewReader(action.ExtraVars.Raw))
		decoder.UseNumber()
		err := decoder.Decode(&vars)
		text, marshalErr := json.Marshal(literal(vars))
		if err = errors.Join(err, marshalErr); err != nil {
			return nil, fmt.Errorf("extraVars: %w", err)
		}
		options = append(options, "--extra-vars="+string(text))
	}
	if action.Become {
		options = append(options, "--become")
	}
	if action.VaultPasswordFile != "" {
		options = append(options, "--vault-password-file="+action.VaultPasswordFile)
	}
	if host != "" {
		options = append(options, "--limit="+host)
	}
	return options, nil
}

var jinja = regexp.MustCompile(`\{[{%#]`)

// literal marks the text in a JSON value that Ansible would otherwise expand.
func literal(value any) any {
	switch value := value.(type) {
	case string:
		if jinja.MatchString(value) {
			return map[string]string{"__ansible_unsafe": value}
		}
	case []any:
		for i := range value {
			value[i] = literal(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = literal(value[key])
		}
	}
	return value
}

// wrapTasks writes a playbook that runs a task file. It gets a private folder, because Ansible loads plugins from beside it.
func wrapTasks(tasks string) (string, error) {
	text, err := json.Marshal([]map[string]any{{
		"name": "noderoll", "hosts": "all", "tasks": []map[string]any{{"ansible.builtin.import_tasks": map[string]any{"file": literal(tasks)}}},
	}})
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "noderoll-ansible-")
	if err != nil {
		return "", err
	}
	playbook := filepath.Join(dir, "playbook.json")
	return playbook, os.WriteFile(playbook, text, 0o600)
}
