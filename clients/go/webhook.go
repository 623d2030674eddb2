package hongbao

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// How far a webhook's timestamp may be from this clock. It bounds replays of a recorded POST.
	webhookTolerance   = 5 * time.Minute
	webhookKeyBytesMin = 24
)

// ErrBadSignature means that a webhook's POST cannot be shown to come from the daemon.
var ErrBadSignature = errors.New("hongbao: the webhook's signature is not valid")

// WebhookVerifier checks the signatures of the daemon's POSTs, which follow Standard Webhooks.
type WebhookVerifier struct {
	keys [][]byte
}

// NewWebhookVerifier takes the value of HONGBAO_WEBHOOK_SECRET: one secret, or during a rotation
// several with spaces between them.
func NewWebhookVerifier(secrets string) (*WebhookVerifier, error) {
	errSecret := errors.New("hongbao: a webhook's secret is whsec_ and at least 24 bytes in base64")
	var keys [][]byte
	for _, secret := range strings.Fields(secrets) {
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
		if err != nil || len(key) < webhookKeyBytesMin {
			return nil, errSecret
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errSecret
	}
	return &WebhookVerifier{keys}, nil
}

// Verify checks a POST's headers against the exact bytes of its body, and returns its events.
func (v *WebhookVerifier) Verify(header http.Header, body []byte) ([]Event, error) {
	return v.VerifyAt(header, body, time.Now())
}

// VerifyAt is [WebhookVerifier.Verify] for a POST that arrived at another time, such as a stored one.
func (v *WebhookVerifier) VerifyAt(header http.Header, body []byte, arrived time.Time) ([]Event, error) {
	secs, err := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	if err != nil || arrived.Sub(time.Unix(secs, 0)).Abs() > webhookTolerance {
		return nil, fmt.Errorf("%w: its timestamp is missing, or more than %v away", ErrBadSignature, webhookTolerance)
	}
	if !v.isSigned(header, body) {
		return nil, ErrBadSignature
	}
	var batch struct{ Items []Event }
	if err := json.Unmarshal(body, &batch); err != nil {
		return nil, fmt.Errorf("hongbao: the webhook's body: %w", err)
	}
	return batch.Items, nil
}

func (v *WebhookVerifier) isSigned(header http.Header, body []byte) bool {
	for _, key := range v.keys {
		signer := hmac.New(sha256.New, key)
		fmt.Fprintf(signer, "%s.%s.%s", header.Get("Webhook-Id"), header.Get("Webhook-Timestamp"), body)
		expected := []byte("v1," + base64.StdEncoding.EncodeToString(signer.Sum(nil)))
		for signature := range strings.FieldsSeq(header.Get("Webhook-Signature")) {
			if hmac.Equal([]byte(signature), expected) {
				return true
			}
		}
	}
	return false
}
