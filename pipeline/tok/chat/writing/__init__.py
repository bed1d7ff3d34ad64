"""Having a template write a conversation, in whichever form it takes one."""
