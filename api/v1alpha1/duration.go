package v1alpha1

import "time"

// Duration is a length of time such as 90s, 10m or 1h30m. It stays text, so that
// it reads back as it was written and no stored value can fail to decode.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+)$')",message="must be a duration that is not negative, such as 90s, 10m or 1h30m"
type Duration string

// Or returns the duration, or fallback when it is unset.
func (d Duration) Or(fallback time.Duration) time.Duration {
	parsed, err := time.ParseDuration(string(d))
	if err != nil {
		return fallback
	}
	return parsed
}
