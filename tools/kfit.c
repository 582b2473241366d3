#include "tool.h"

int main(int argc, char **argv)
{
    static const command kfit = {
        "kfit",
        "DATA [MODEL]",
        "Fits a kernel model to DATA, and scores it. On a table, what is not given is chosen. MODEL defaults to "
        "DATA's\n"
        "base name plus .model, in the current directory. svm-train's flags mean what they mean there.",
        "  kfit --target churned customers.csv churn.model\n"
        "  kfit --method svc train.csv letters.model\n"
        "  kfit --method krr --lambda 0.1 --kernel 'rbf(0.25) + linear' prices.csv\n"
        "  kfit -c 32 -g 2 -b 1 train.svm\n",
        1,
        2,
        run_kfit};
    return tool_main(&kfit, argc, argv);
}
