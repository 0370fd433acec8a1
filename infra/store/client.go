package store

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"nuruk/infra/tlsconfig"
)

// NewClient returns an S3 client with the URL's credentials, or else those that the AWS tools would find.
// It never asks a cloud's instance metadata. With no region, it asks for each bucket's.
func NewClient(ctx context.Context, endpoint *url.URL, region string) (*minio.Client, error) {
	transport, err := minio.DefaultTransport(false)
	if err == nil {
		transport.TLSClientConfig, err = tlsconfig.Load()
	}
	if err != nil {
		return nil, err
	}
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	secret, given := endpoint.User.Password()
	creds := credentials.NewStaticV4(endpoint.User.Username(), secret, "")
	if !given {
		if creds, err = awsCredentials(ctx, transport); err != nil {
			return nil, fmt.Errorf("find the AWS credentials: %w", err)
		}
	}
	return minio.New(endpoint.Host, &minio.Options{
		Transport:       transport,
		TrailingHeaders: sendsCRC(endpoint),
		Creds:           creds,
		Secure:          endpoint.Scheme == "https",
		Region:          region,
		MaxRetries:      3, // callers have their own back-off on top
	})
}

// awsCredentials are anonymous only if none are configured. A role that cannot be assumed is an error.
func awsCredentials(ctx context.Context, like *http.Transport) (*credentials.Credentials, error) {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.TLSClientConfig = like.TLSClientConfig.Clone()
	})
	found, err := config.LoadDefaultConfig(ctx, config.WithEC2IMDSClientEnableState(imds.ClientDisabled),
		config.WithDefaultRegion("us-east-1"), config.WithHTTPClient(client))
	if err != nil {
		return nil, err
	} else if aws.IsCredentialsProvider(found.Credentials, (*ec2rolecreds.Provider)(nil)) { // the chain's last resort
		return credentials.NewStaticV4("", "", ""), nil
	}
	return credentials.New(awsProvider{found.Credentials}), nil
}

// An awsProvider gives minio-go the credentials of the AWS SDK, which caches and renews them itself.
type awsProvider struct{ source aws.CredentialsProvider }

func (awsProvider) IsExpired() bool { return true }

func (p awsProvider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return p.Retrieve()
}

func (p awsProvider) Retrieve() (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	c, err := p.source.Retrieve(ctx)
	return credentials.Value{
		AccessKeyID: c.AccessKeyID, SecretAccessKey: c.SecretAccessKey, SessionToken: c.SessionToken,
		SignerType: credentials.SignatureV4,
	}, err
}
