package store_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"nuruk/infra/store"
	"nuruk/pipeline/testbed"
)

// withoutAWS hides this machine's own settings, and returns the path of a config file for the test to write.
func withoutAWS(t *testing.T) (config string) {
	for _, name := range []string{"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "PROFILE", "REGION", "ROLE_ARN"} {
		t.Setenv("AWS_"+name, "")
	}
	config = filepath.Join(t.TempDir(), "config")
	t.Setenv("AWS_CONFIG_FILE", config)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	return config
}

// limitTo gives the environment credentials that allow only some actions, beneath bucket/folder/.
func limitTo(t *testing.T, root *url.URL, actions string) {
	secret, _ := root.User.Password()
	session, err := credentials.NewSTSAssumeRole("http://"+root.Host, credentials.STSAssumeRoleOptions{
		AccessKey: root.User.Username(), SecretKey: secret, Policy: `{"Version": "2012-10-17", "Statement": [
			{"Effect": "Allow", "Action": [` + actions + `], "Resource": ["arn:aws:s3:::bucket/folder/*"]},
			{"Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": ["arn:aws:s3:::bucket"],
			 "Condition": {"StringLike": {"s3:prefix": ["folder/*"]}}}]}`,
	})
	require.NoError(t, err)
	value, err := session.GetWithContext(nil)
	require.NoError(t, err)
	t.Setenv("AWS_ACCESS_KEY_ID", value.AccessKeyID)
	t.Setenv("AWS_SECRET_ACCESS_KEY", value.SecretAccessKey)
	t.Setenv("AWS_SESSION_TOKEN", value.SessionToken)
}

func TestCredentialsOnMinIO(t *testing.T) {
	root := testbed.StartMinIO(t, testbed.NewerMinIO)
	_, err := store.Open(t.Context(), root.String()+"/bucket")
	require.NoError(t, err)
	folder := "http://" + root.Host + "/bucket/folder"
	write := func(t *testing.T) error {
		s, err := store.Open(t.Context(), folder)
		if err == nil {
			_, err = store.At[int](s, "answer").PutIfAbsent(t.Context(), 42)
		}
		return err
	}

	t.Run("a policy for one folder is enough", func(t *testing.T) {
		withoutAWS(t)
		limitTo(t, root, `"s3:GetObject", "s3:PutObject", "s3:DeleteObject"`)
		require.NoError(t, write(t))
	})
	t.Run("a reader needs no writes", func(t *testing.T) {
		withoutAWS(t)
		limitTo(t, root, `"s3:GetObject"`)
		s, err := store.Open(t.Context(), folder)
		require.NoError(t, err)
		answer, err := store.At[int](s, "answer").Get(t.Context())
		require.NoError(t, err)
		require.Equal(t, 42, *answer)
	})
	t.Run("a profile's role is assumed, or fails by name", func(t *testing.T) {
		config := withoutAWS(t)
		t.Setenv("AWS_ENDPOINT_URL_STS", "http://"+root.Host)
		t.Setenv("AWS_PROFILE", "team")
		const profiles = "[profile team]\nrole_arn = arn:aws:iam::123456789012:role/team\nsource_profile = me\n" +
			"[profile me]\naws_access_key_id = nuruk\naws_secret_access_key = %s\n"
		secret, _ := root.User.Password()
		require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, profiles, secret), 0o600))
		require.NoError(t, write(t))
		require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, profiles, "wrong"), 0o600))
		require.ErrorContains(t, write(t), "AssumeRole")
	})
	t.Run("web identity is tried", func(t *testing.T) {
		token := withoutAWS(t) + ".token"
		require.NoError(t, os.WriteFile(token, []byte("not a token"), 0o600))
		t.Setenv("AWS_ENDPOINT_URL_STS", "http://"+root.Host)
		t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/team")
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
		require.ErrorContains(t, write(t), "AssumeRoleWithWebIdentity")
	})
	t.Run("with none, the client is anonymous", func(t *testing.T) {
		withoutAWS(t)
		require.ErrorContains(t, write(t), "Access Denied")
	})
}

func TestASecretThatBreaksTheURLGetsAHint(t *testing.T) {
	for _, secret := range []string{"hush/ab", "/hush", "12/hush", "hush#ab", "12?hush", "hush%zz"} {
		_, err := store.Open(t.Context(), "http://KEY:"+secret+"@127.0.0.1:1/bucket")
		require.ErrorContains(t, err, "%2F for /", secret)
		require.NotContains(t, err.Error(), "hush")
	}
}
