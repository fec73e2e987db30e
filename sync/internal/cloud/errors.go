package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/smithy-go"
	vault "github.com/hashicorp/vault/api"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/transport"
)

var (
	entraCode = regexp.MustCompile(`AADSTS\d+`)
	errorCode = regexp.MustCompile(`^[\w.-]{1,80}$`)
)

// outline says who has refused a request, and with which code. A server's own words may repeat
// the credential, and have an ID that would make a lasting failure look new at each try.
func outline(err error) error {
	if answer, is := errors.AsType[smithy.APIError](err); is {
		service := "AWS"
		if operation, is := errors.AsType[*smithy.OperationError](err); is {
			service += " " + operation.Service()
		}
		return refusal(service, 0, answer.ErrorCode())
	}
	if answer, is := errors.AsType[*azidentity.AuthenticationFailedError](err); is && answer.RawResponse != nil {
		return refusal("Microsoft Entra ID", answer.RawResponse.StatusCode, entraCode.FindString(answer.Error()))
	}
	if answer, is := errors.AsType[*azcore.ResponseError](err); is {
		return refusal("Azure", answer.StatusCode, answer.ErrorCode)
	}
	if answer, is := errors.AsType[*oauth2.RetrieveError](err); is && answer.Response != nil {
		return refusal("Google's token service", answer.Response.StatusCode, answer.ErrorCode)
	}
	if answer, is := errors.AsType[*googleapi.Error](err); is {
		return refusal("Google Cloud", answer.Code, "")
	}
	if answer, is := errors.AsType[*vault.ResponseError](err); is {
		return refusal("Vault", answer.StatusCode, "")
	}
	return transport.Redact(err)
}

func refusal(server string, status int, code string) error {
	var words []string
	if status != 0 {
		words = append(words, fmt.Sprint(status, " ", http.StatusText(status)))
	}
	if errorCode.MatchString(code) {
		words = append(words, code)
	}
	return fmt.Errorf("%s answered %s", server, strings.Join(words, ", "))
}
