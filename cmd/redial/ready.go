package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/redial-notifier/redial/internal/access"
	"github.com/redial-notifier/redial/internal/problem"
)

func readyCommand() *cobra.Command {
	command := &cobra.Command{Use: "ready", Short: "Succeed if the server is ready; a health check for images with no curl", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			server, err := serverURL(command)
			if err != nil {
				return err
			}
			request, err := http.NewRequestWithContext(command.Context(), http.MethodGet, strings.TrimSuffix(server, "/")+"/readyz", nil)
			if err != nil {
				return err
			}
			// A server's certificate seldom names loopback, and this request carries no token.
			transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: access.IsLoopback(request.URL.Host)}}
			response, err := (&http.Client{Transport: transport, Timeout: 5 * time.Second}).Do(request)
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("not ready: %s", problem.Detail(response.Body, response.Status))
			}
			fmt.Println("ready")
			return nil
		}}
	command.Flags().String("server", "", serverFlagUsage)
	return command
}
