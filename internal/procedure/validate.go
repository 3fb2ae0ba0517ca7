package procedure

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// Validate finds what the CRD's schema cannot. jobNamespaces are those in which an action may run.
func Validate(spec *api.NodeRolloutSpec, jobNamespaces []string) field.ErrorList {
	problems := metavalidation.ValidateLabelSelector(&spec.NodeSelector, metavalidation.LabelSelectorValidationOptions{}, field.NewPath("spec", "nodeSelector"))
	if spec.Target != nil && len(spec.Upgrade.Steps) == 0 {
		problems = append(problems, field.Required(field.NewPath("spec", "upgrade"), "nothing would bring a node to the target; add steps"))
	}
	for action := range All(&spec.Procedure) {
		switch {
		case action.Job != nil:
			problems = append(problems, validateJob(action, jobNamespaces)...)
		case action.HTTP != nil:
			problems = append(problems, validateURL(action.HTTP.URL, action.Path.Child("http", "url"))...)
		case action.Exec != nil:
			problems = append(problems, validateEnv(action.Exec.Env, action.Path.Child("exec", "env"))...)
		}
	}
	return problems
}

// ForNode reports whether a point's actions run for one node, rather than for the rollout.
func ForNode(point api.Point) bool {
	return point != api.PointPreRollout && point != api.PointPostRollout
}

func validateJob(action Placed, namespaces []string) field.ErrorList {
	job, path := action.Job, action.Path.Child("job")
	problems := validateEnv(job.Env, path.Child("env"))
	if job.Namespace != "" && !slices.Contains(namespaces, job.Namespace) {
		problems = append(problems, field.Invalid(path.Child("namespace"), job.Namespace,
			"actions may run only in "+strings.Join(namespaces, ", ")+"; allow another with --allow-job-namespace"))
	}
	if job.OnNode && !ForNode(action.Point) {
		problems = append(problems, field.Forbidden(path.Child("onNode"), "a "+string(action.Point)+" hook has no node"))
	}
	if job.PodTemplate != nil {
		if _, err := PodTemplate(job.PodTemplate); err != nil {
			problems = append(problems, field.Invalid(path.Child("podTemplate"), field.OmitValueType{}, err.Error()))
		}
	}
	return problems
}

// PodTemplate decodes a job action's template, and refuses unknown fields.
func PodTemplate(raw *runtime.RawExtension) (corev1.PodTemplateSpec, error) {
	var template corev1.PodTemplateSpec
	unknown, err := strictjson.UnmarshalStrict(raw.Raw, &template)
	switch {
	case err != nil || len(unknown) > 0:
		return template, errors.Join(append(unknown, err)...)
	case len(template.Spec.Containers) == 0:
		return template, errors.New("spec.containers needs a container")
	case template.Spec.RestartPolicy != "" && template.Spec.RestartPolicy != corev1.RestartPolicyNever:
		return template, errors.New("spec.restartPolicy must be Never; use the action's retries")
	}
	return template, nil
}

func validateURL(text string, path *field.Path) field.ErrorList {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return field.ErrorList{field.Invalid(path, text, "must be a full http or https URL")}
	}
	return nil
}

func validateEnv(env map[string]string, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for name := range env {
		switch {
		case len(validation.IsCIdentifier(name)) > 0:
			problems = append(problems, field.Invalid(path.Key(name), name, "a variable's name holds only letters, digits and _"))
		case strings.HasPrefix(name, "NODEROLL_"):
			problems = append(problems, field.Invalid(path.Key(name), name, "names that begin with NODEROLL_ are noderoll's own"))
		}
	}
	return problems
}
