package service

import (
	"errors"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"
)

// natsFlags holds how a service proves itself to the broker, and the broker to it.
type natsFlags struct{ credentials, ca, certificate, key string }

func (n *natsFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&n.credentials, "nats-credentials", "", "NATS credentials file; or set NATS_USER and NATS_PASSWORD")
	flags.StringVar(&n.ca, "nats-ca", "", "file of the authorities that sign the NATS servers' certificates")
	flags.StringVar(&n.certificate, "nats-cert", "", "client certificate file for NATS")
	flags.StringVar(&n.key, "nats-key", "", "key file of that certificate")
}

func (n *natsFlags) options() ([]nats.Option, error) {
	var options []nats.Option
	user := os.Getenv("NATS_USER")
	switch {
	case n.credentials != "" && user != "":
		return nil, errors.New("give either --nats-credentials or NATS_USER, not both")
	case n.credentials != "":
		options = append(options, nats.UserCredentials(n.credentials))
	case user != "":
		options = append(options, nats.UserInfo(user, os.Getenv("NATS_PASSWORD")))
	}
	if (n.certificate == "") != (n.key == "") {
		return nil, errors.New("--nats-cert and --nats-key go together")
	}
	if n.certificate != "" {
		options = append(options, nats.ClientCert(n.certificate, n.key))
	}
	if n.ca != "" {
		options = append(options, nats.RootCAs(n.ca))
	}
	return options, nil
}
