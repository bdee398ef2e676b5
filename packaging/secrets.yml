# The secrets and clone credentials of legwork-gitlab.service, by project. Only root may read this file.
# After a change, run: systemctl restart legwork-gitlab

#acme/web:
#  - repository: https://git.example.com/acme/
#    clone: {username: ci, password: A_TOKEN_THAT_ONLY_READS}
#  - refs: [refs/heads/main, refs/tags/v*]
#    variables: {DEPLOY_TOKEN: A_SECRET_FOR_THESE_REFS}
