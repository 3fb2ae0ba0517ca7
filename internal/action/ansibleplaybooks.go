package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// emptyPrelude is there so that Ansible loads the callback plugin beside it. Naming the plugin's folder
// in the environment would replace the folders in the user's ansible.cfg.
const emptyPrelude = `[{"name": "Report to noderoll", "hosts": "!all", "gather_facts": false}]`

// writePlaybooks fills a run's private folder, and returns the playbook that goes first and the action's own.
func writePlaybooks(scratch, workingDir string, action *api.AnsibleAction) (prelude, playbook string, err error) {
	prelude, plugins := filepath.Join(scratch, "prelude.yml"), filepath.Join(scratch, "callback_plugins")
	err = errors.Join(
		os.WriteFile(prelude, []byte(cmp.Or(action.Prelude, emptyPrelude)), 0o600),
		os.Mkdir(plugins, 0o700), os.WriteFile(filepath.Join(plugins, "noderoll.py"), []byte(script("callback.py")), 0o600))
	if err != nil || action.Tasks == "" {
		return prelude, action.Playbook, err
	}
	type task struct {
		Import struct {
			File any `json:"file"`
		} `json:"ansible.builtin.import_tasks"`
	}
	play := struct {
		Name  string   `json:"name"`
		Hosts string   `json:"hosts"`
		Roles []string `json:"roles,omitempty"`
		Tasks [1]task  `json:"tasks"`
	}{Name: "noderoll", Hosts: "all", Roles: action.Roles}
	play.Tasks[0].Import.File = literal(within(workingDir, action.Tasks))
	text, err := json.Marshal([]any{play})
	if err != nil {
		return "", "", err
	}
	playbook = filepath.Join(scratch, "playbook.json")
	return prelude, playbook, os.WriteFile(playbook, text, 0o600)
}
